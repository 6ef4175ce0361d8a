"""Trace the bundled models' ONNX graphs again. Run it after a change to their files or to the code that is traced."""

from emotion_seq2seq.exporting.bundled import build_bundled_graphs

if __name__ == "__main__":
    for path in build_bundled_graphs():
        print(f"{path.parent.name}/{path.name}: {path.stat().st_size:,} bytes")
