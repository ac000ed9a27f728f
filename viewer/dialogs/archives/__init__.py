"""The dialogs that search archives, retrieve from them and send to them."""
