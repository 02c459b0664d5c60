# rnicsim_script_test(NAME TEST): a module, class or method of the unittest files here.
function(rnicsim_script_test name test)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${test}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800
    SKIP_REGULAR_EXPRESSION "OK \\(skipped="
    ENVIRONMENT "RNICSIM_BUILD_DIR=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

rnicsim_script_test(scripts.set_up test_set_up)
rnicsim_script_test(scripts.layers test_layers)
rnicsim_script_test(scripts.tidy test_tidy)

add_executable(empty_test)
target_link_libraries(empty_test PRIVATE rnicsim_test_main)
add_test(NAME scripts.a_program_that_runs_no_test_fails COMMAND empty_test)
set_tests_properties(scripts.a_program_that_runs_no_test_fails PROPERTIES WILL_FAIL ON)

# The guest is too slow to be worth running again under the sanitizers.
if(CMAKE_BUILD_TYPE STREQUAL Release AND TARGET rnicsim_cli)
  foreach(driver rxe siw)
    add_test(NAME interop.${driver} COMMAND "${PROJECT_SOURCE_DIR}/scripts/interop"
      --driver ${driver} --case rping --rnicsim $<TARGET_FILE:rnicsim_cli>)
    set_tests_properties(interop.${driver} PROPERTIES TIMEOUT 2400 LABELS guest COST 900)
  endforeach()
endif()

# Debug information names the checkout, and instrumented libraries do not link into a plain project.
if(RNICSIM_INSTALL AND CMAKE_BUILD_TYPE STREQUAL Release)
  rnicsim_script_test(packaging.installed test_packaging.Installed)
  rnicsim_script_test(packaging.deb test_packaging.Deb)
  rnicsim_script_test(packaging.fetch_content test_packaging.FetchContent)
  set_tests_properties(packaging.installed packaging.deb packaging.fetch_content PROPERTIES LABELS packaging)
  # It builds the libraries once more, so it starts first.
  set_tests_properties(packaging.fetch_content PROPERTIES COST 1000)
endif()
