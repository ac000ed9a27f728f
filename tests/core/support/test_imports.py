import subprocess
import sys


def test_reading_dicom_opens_no_socket_and_requests_can_still_be_imported(film):
    code = """
import sys
sys.addaudithook(lambda event, _: event == "socket.__new__" and print("socket"))
from core.io import read_image
read_image(sys.argv[1])
print("requests" in sys.modules)
import requests
"""
    run = subprocess.run([sys.executable, "-c", code, film], capture_output=True, text=True, check=True)
    assert run.stdout.splitlines()[0] == "False"
