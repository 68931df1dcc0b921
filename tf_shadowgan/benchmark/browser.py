"""Measures the model's latency in the browser demo's inference worker, in headless Chromium.

The demo's page is not opened. Without a GPU its frames queue up in software WebGL, which starves the worker of inputs.
"""

import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..core.errors import InputError, WorkerError
from ..core.paths import StrPath
from ..web.server import serve_directory
from ..web.site import export_site
from .measurement import Measurement
from .suite import BenchmarkSuite

_SIGNATURES = ("terms", "light")
_PAGE_NAME = "benchmark.html"
_TIMEOUT_MS = 120_000
_MEASURE_SIGNATURE_SCRIPT = """async ({ signature, encodedInputs, runCount, timeout }) => {
  const decode = ([name, text]) => [name, new Float32Array(Uint8Array.fromHex(text).buffer)];
  const inputs = Object.fromEntries(Object.entries(encodedInputs).map(decode));
  const worker = new Worker("litert/worker.js");
  const durations = [];
  while (durations.length < runCount) {
    const reply = await new Promise((resolve) => {
      worker.onmessage = (event) => resolve(event.data);
      worker.onerror = (event) => resolve({ error: event.message ?? "litert/worker.js could not be loaded" });
      setTimeout(() => resolve({ error: `no reply within ${timeout} ms` }), timeout);
      worker.postMessage({ signature, inputs });
    });
    if ("error" in reply) throw new Error(reply.error);
    durations.push(reply.milliseconds);
  }
  worker.terminate();
  return durations;
}"""


def measure_browser_inference(model_path: StrPath | None, round_count: int) -> Iterator[Measurement]:
    """Yield each signature's median wall time. It uses `chromium` on the PATH, or else Playwright's own."""
    from playwright.sync_api import Error, sync_playwright

    inputs_by_signature, measurements = BenchmarkSuite(model_path).record_signature_inputs(), []
    with tempfile.TemporaryDirectory() as directory, serve_directory(directory, 0) as port, sync_playwright() as driver:
        export_site(directory, model_path)
        Path(directory, _PAGE_NAME).write_text("<!doctype html>", "utf-8")
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            raise InputError("`browser` needs Chromium; install it, or run: playwright install chromium") from error
        try:
            page = browser.new_page()
            page.goto(f"http://127.0.0.1:{port}/{_PAGE_NAME}", timeout=_TIMEOUT_MS)
            for signature in _SIGNATURES:
                inputs = inputs_by_signature[signature]
                encoded_inputs = {name: np.asarray(value, "<f4").tobytes().hex() for name, value in inputs.items()}
                arguments = {"signature": signature, "encodedInputs": encoded_inputs, "timeout": _TIMEOUT_MS}
                # The first run includes compilation.
                _, *durations_ms = page.evaluate(_MEASURE_SIGNATURE_SCRIPT, arguments | {"runCount": round_count + 1})
                median_ms = round(statistics.median(durations_ms), 2)
                measurements.append(Measurement("model in Chromium", signature, median_ms))
        except Error as error:
            raise WorkerError(f"the browser gave no result: {error.message.partition('\n')[0]}") from error
    yield from measurements
