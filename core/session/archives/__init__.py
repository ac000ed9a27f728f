"""The window's dealings with archives and with the service, without Qt.

The network libraries are imported by the first request, on its own thread, so they never delay a picture.
"""
