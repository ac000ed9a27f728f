"""A pydicom decoder plug-in on imagecodecs.

It covers the JPEG family in one BSD-licensed package; pydicom's own choice for lossless
and 12-bit JPEG is under the GPL.
"""

from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner

from core.io.pictures import streams

PLUGIN = "imagecodecs"

CODECS = {
    uid.JPEGExtended12Bit: "jpeg8_decode",
    uid.JPEGLossless: "jpeg8_decode",
    uid.JPEGLosslessSV1: "jpeg8_decode",
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
    uid.JPEG2000Lossless: "jpeg2k_decode",
    uid.JPEG2000: "jpeg2k_decode",
    uid.HTJ2KLossless: "jpeg2k_decode",
    uid.HTJ2KLosslessRPCL: "jpeg2k_decode",
    uid.HTJ2K: "jpeg2k_decode",
}


def is_available(syntax: uid.UID) -> bool:
    """Whether this plug-in decodes a transfer syntax. pydicom asks by this name."""
    return syntax in CODECS


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytes:
    """Decode one frame to its stored samples, leaving colour conversion to pydicom."""
    import imagecodecs  # only compressed files pay for the import

    codec = CODECS[runner.transfer_syntax]
    as_stored = codec == "jpeg8_decode" and runner.samples_per_pixel == 3
    options = {"colorspace": "RGB", "outcolorspace": "RGB"} if as_stored else {}
    samples = getattr(imagecodecs, codec)(encoded, **options)
    if codec == "jpeg8_decode":
        streams.check_jpeg(encoded, samples[-1, -1])
    elif codec == "jpeg2k_decode":
        streams.check_jpeg_2000(encoded)
    runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * samples.itemsize)
    return bytes(samples.tobytes())


for _syntax in CODECS:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, decode_frame.__name__))
