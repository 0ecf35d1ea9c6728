# Builds the same library as the Makefile, plus the unit tests and compile_commands.json. Install with the Makefile.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_BINARY_DIR)
  message(FATAL_ERROR "Building here would overwrite the Makefile. Delete CMakeCache.txt and CMakeFiles, and run: "
                      "cmake -S . -B build/cmake")
endif()
project(pg_capstan LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(COPT "" CACHE STRING "Further compiler flags, such as -Werror")
find_program(PG_CONFIG pg_config REQUIRED)
find_program(GNU_MAKE NAMES gmake make REQUIRED)

# The Makefile is the one place where flags are chosen.
function(read_makefile variable expression)
  execute_process(
    COMMAND ${GNU_MAKE} --silent --no-print-directory PG_CONFIG=${PG_CONFIG} COPT=${COPT}
            "--eval=print-value: ; $(info ${expression})" print-value
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    OUTPUT_VARIABLE value
    COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(value UNIX_COMMAND "${value}")
  set(${variable} ${value} PARENT_SCOPE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Makefile pg_capstan.control)
# clang-tidy reads these flags, and knows only Clang's.
read_makefile(flags "$(filter-out -MMD -MP $(QUICK_COPIES),$(CAPSTAN_CXXFLAGS)) $(filter -D%,$(CPPFLAGS))")
read_makefile(link_flags "$(CAPSTAN_LINK_FLAGS)")
read_makefile(server_headers "$(includedir_server)")
add_compile_options(${flags})
add_link_options(${link_flags})
include_directories(src)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/core/*.cpp)
file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS src/*.cpp)
list(REMOVE_ITEM server_sources ${core_sources})

# With -DCMAKE_UNITY_BUILD=ON, each folder is one unit, as in the Makefile.
foreach(source IN LISTS core_sources server_sources)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${source})
  cmake_path(REMOVE_FILENAME folder)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

# The server's headers are not on this target's path, so a file in src/core that includes one does not compile.
add_library(core OBJECT ${core_sources})

add_library(pg_capstan MODULE ${server_sources})
target_include_directories(pg_capstan SYSTEM PRIVATE ${server_headers})
target_link_libraries(pg_capstan PRIVATE core)
set_target_properties(pg_capstan PROPERTIES PREFIX "")
set_target_properties(core pg_capstan PROPERTIES UNITY_BUILD_MODE GROUP)

include(CTest)
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS test/unit/*_test.cpp)
  add_executable(unit_tests ${test_sources})
  target_link_libraries(unit_tests PRIVATE core GTest::gmock GTest::gtest_main)
  add_test(NAME unit_tests COMMAND unit_tests)
endif()
