dfft_test(runtime SOURCES callback_test.cpp group_test.cpp start_test.cpp
  LIBRARIES dfft_runtime dfft_test_transforms)

add_executable(launched_rank launched_rank.c)
target_link_libraries(launched_rank PRIVATE dfft::dfft)

if(TARGET dfft_cli)
  add_test(NAME launcher
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launcher_test.sh $<TARGET_FILE:dfft_cli>)
  set_tests_properties(launcher PROPERTIES TIMEOUT 120)
  dfft_python_tests(launchers)
endif()
