find_path(PROTOZERO_INCLUDE protozero/pbf_reader.hpp REQUIRED)
target_include_directories(oplens_models SYSTEM PRIVATE ${PROTOZERO_INCLUDE})
oplens_embed(oplens_models vision_models ${PROJECT_SOURCE_DIR}/data/vision_models.tar)

if(OPLENS_TESTS)
  add_executable(onnx-workload ${PROJECT_SOURCE_DIR}/tests/onnx/print_workload.cpp)
  target_link_libraries(onnx-workload PRIVATE oplens_models fmt::fmt)
  set_target_properties(onnx-workload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)
  oplens_sanitize(onnx-workload)
  foreach(suite node_tests exports graphs bad_input limits catalogue)
    add_test(NAME Onnx.${suite} COMMAND ${OPLENS_TEST_PROGRAMS}/python-onnx/bin/python -B -m unittest test_${suite}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/onnx)
    set_tests_properties(Onnx.${suite} PROPERTIES TIMEOUT 300 LABELS e2e ENVIRONMENT
                         "ONNX_WORKLOAD=$<TARGET_FILE:onnx-workload>")
  endforeach()
endif()
