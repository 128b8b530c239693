# The asan and tsan presets include this. It keeps their builds short enough for every CI run: most of a
# file's time goes to library headers, so those are parsed once and get only the checks that can find our faults.

# CMake would also name the header's source, by a path that ccache does not make relative.
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)

function(oplens_targets_under folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    oplens_targets_under(${child} more)
    list(APPEND targets ${more})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# A precompiled header holds its folder's path. So it stays out of ccache, which knows it by a sum of its text
# instead (CCACHE_PCH_EXTSUM), and the files that use it are shared between checkouts.
function(oplens_sum_headers holder)
  set_target_properties(${holder} PROPERTIES CXX_COMPILER_LAUNCHER "")
  list(TRANSFORM ARGN REPLACE "<(.*)>" "--include=\\1" OUTPUT_VARIABLE includes)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -x c++ -E -P -dD ${includes} /dev/null
                  OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(SHA256 sum "${text}")
  file(CONFIGURE OUTPUT CMakeFiles/${holder}.dir/cmake_pch.hxx.pch.sum CONTENT ${sum})
endfunction()

# A target that holds nothing but the precompiled headers in ARGN.
function(oplens_header_holder name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set(headers <algorithm> <filesystem> <functional> <map> <memory> <optional> <ranges> <set> <thread> <unordered_map>
              <fmt/format.h> <nlohmann/json.hpp> ${ARGN})
  target_precompile_headers(${name} PRIVATE ${headers})
  oplens_sum_headers(${name} ${headers})
  target_link_libraries(${name} PRIVATE fmt::fmt)
  oplens_sanitize(${name})
endfunction()

function(oplens_share_headers target holder)
  target_precompile_headers(${target} REUSE_FROM ${holder})
  # Both must match the holder's.
  target_link_libraries(${target} PRIVATE fmt::fmt)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    get_source_file_property(own_options ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(own_options)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

function(oplens_tune_sanitized_targets)
  # It means nothing to today's glibc, but would have to match the precompiled headers.
  get_directory_property(libraries IMPORTED_TARGETS)
  foreach(library IN LISTS libraries)
    get_property(options TARGET ${library} PROPERTY INTERFACE_COMPILE_OPTIONS)
    list(REMOVE_ITEM options -pthread)
    set_property(TARGET ${library} PROPERTY INTERFACE_COMPILE_OPTIONS ${options})
  endforeach()
  oplens_header_holder(library_headers)
  oplens_header_holder(test_headers <gmock/gmock.h>)
  oplens_targets_under(${PROJECT_SOURCE_DIR} targets)
  # ccache would take an absolute path for a different flag in each checkout.
  file(RELATIVE_PATH ignored ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/cmake/sanitizer_ignore.txt)
  foreach(target IN LISTS targets)
    get_target_property(options ${target} COMPILE_OPTIONS)
    if(NOT options MATCHES "-fsanitize=")
      continue()
    endif()
    if(OPLENS_SANITIZE MATCHES "address")
      target_compile_options(${target} PRIVATE -fsanitize-ignorelist=${ignored} -fsanitize-coverage-ignorelist=${ignored}
                             -fsanitize-address-outline-instrumentation -fno-sanitize-coverage=stack-depth,indirect-calls)
    endif()
    if(target MATCHES "_test$")
      oplens_share_headers(${target} test_headers)
    elseif(NOT target MATCHES "_headers$")
      oplens_share_headers(${target} library_headers)
    endif()
  endforeach()
endfunction()

cmake_language(DEFER CALL oplens_tune_sanitized_targets)
