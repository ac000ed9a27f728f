"""Archives, reached by DIMSE or DICOMweb, and the unattended service.

`peers`, `query` and `service.queue` import no network library, so the window may load them at any time.
"""
