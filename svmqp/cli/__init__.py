"""The command line: the only part of svmqp that prints or picks an exit code."""
