"""The locality report: logs to lines, lines to increases, increases to figures, figures to a table or page."""
