"""The applications of examples/apps. Their inputs and references are in bench/apps."""
