"""The image panes, and what is drawn and dragged on them."""
