"""One self-contained HTML page about a verification. It needs the extra `plot`."""

from svmqp.extras import require_extra

require_extra(__name__)

from svmqp.report.page import report_html, write_report  # noqa: E402

__all__ = ["report_html", "write_report"]
