dfft_python_tests(npy.Forms npy.BadFiles npy.Memory output.Output output.FullDisk
  ranks.Ranks ranks.WithoutMpi ranks.Recordings sound usage
  axes.Axes axes.Memory inputs results.Csv results.Svg results.Png table)
dfft_python_tests(model)

# This one compares with SciPy and librosa, in the Python that tests/plan/spectral has found.
if(DFFT_PEERS_PYTHON)
  set(DFFT_PYTHON ${DFFT_PEERS_PYTHON})
  dfft_python_tests(spectral)
endif()
