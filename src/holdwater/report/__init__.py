"""Terminal and HTML views of finished results."""
