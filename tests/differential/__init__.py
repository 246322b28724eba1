"""Random graphs, run in onnxruntime at many sizes and compared with what inference wrote.

From the tests folder: python -m differential --seeds 0:5000
"""
