# The manual. examples_test.py says how each of its fenced blocks is run.
dfft_python_tests(text.Links text.Reference examples.Accounts)

if(NOT DFFT_BUILD_TOOLS)
  return()
endif()
dfft_python_tests(text.Options)
add_custom_target(update_reference
  COMMAND ${DFFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/functions_doc.py
  COMMAND ${DFFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/options_doc.py $<TARGET_FILE:dfft_cli>
  VERBATIM)

if(DFFT_SANITIZE)
  return()  # the examples are not linked with a sanitizer's runtime
endif()
dfft_python_tests(examples.Commands examples.Python examples.Fragments)
dfft_python_tests(examples.Tutorials examples.TorchTutorial)
if(TARGET simulated)
  dfft_python_tests(examples.SimulatedFragments)
endif()
