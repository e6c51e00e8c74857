# These compare with SciPy and librosa. tools/check installs requirements.txt in build/peers.
if(DFFT_SANITIZE MATCHES thread)
  return()
endif()
find_program(DFFT_PEERS_PYTHON python PATHS ${PROJECT_SOURCE_DIR}/build/peers/bin NO_DEFAULT_PATH
  DOC "A Python that has the packages of tests/plan/spectral/requirements.txt")
if(NOT DFFT_PEERS_PYTHON)
  message(NOTICE "The tests of spectral plans are left out: run tools/check, or set DFFT_PEERS_PYTHON.")
  return()
endif()

set(DFFT_PYTHON ${DFFT_PEERS_PYTHON})
dfft_python_loads_library()
dfft_python_tests(adjoints averages filters methods ranks signals stages stft)

get_test_property(spectral.stft ENVIRONMENT environment)
list(APPEND environment DFFT_TEST_DEVICES=cuda)
set(run ${DFFT_PYTHON} -m run_unittest)
simulated_test(spectral 5 "${environment};DFFT_FUSE=0" ${run}
  adjoints_test averages_test filters_test methods_test ranks_test signals_test stages_test
  stft_test)
# The cases with the most to tell for each kernel that they compile.
simulated_test(spectral.limits 3 "${environment};DFFT_FUSE=1" ${run}
  averages_test.Welch.test_a_long_sum_keeps_its_precision_and_its_bits_on_any_threads
  averages_test.Welch.test_results_whose_squares_the_type_cannot_hold
  adjoints_test.HalfPrecision.test_an_stft_and_its_inverse
  adjoints_test.Stfts.test_silence_has_a_gradient_of_zero
  averages_test.Bins
  stages_test.Stages.test_measures_over_the_whole_range_of_numbers
  stages_test.Stages.test_silence_is_finite_and_nan_stays_in_its_row
  stft_test.Filling
  stft_test.Stft.test_the_clamp_is_for_each_signal)
# librosa's first import compiles its functions, and keeps them for the tests that come later.
if(TARGET simulated)
  set_tests_properties(gpu.simulated.spectral gpu.simulated.spectral.limits
    PROPERTIES DEPENDS spectral.stft)
endif()
