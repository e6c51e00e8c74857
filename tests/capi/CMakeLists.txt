dfft_test(capi
  SOURCES bad_input_test.cpp floating_point_test.cpp guest_test.cpp options_test.cpp plan_test.cpp
  LIBRARIES dfft_test_transforms)
