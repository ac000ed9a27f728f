"""Keep pydicom from importing requests, which only DICOMweb needs.

pydicom imports it whenever it is installed, to download test files. That would delay every first picture,
and importing requests binds a socket to find out whether the machine has IPv6.
"""

import sys


class WithoutRequests:
    """A finder for `sys.meta_path` that hides requests from that one import statement."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Leave every other import to the usual finders."""
        downloader = sys.modules.get("pydicom.data.download") if name == "requests" else None
        if downloader is not None and not hasattr(downloader, "HAVE_REQUESTS"):
            raise ModuleNotFoundError(name, name=name)
