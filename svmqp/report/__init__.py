"""One self-contained HTML page about a verification. It needs the extra `plot`."""

from svmqp.errors import require

require("matplotlib", extra="plot", purpose="The report")

from svmqp.report.page import report_html, write_report  # noqa: E402

__all__ = ["report_html", "write_report"]
