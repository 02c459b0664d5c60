if(NOT TARGET rnicsim::testbench)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp accuracy/*.cpp sweep/*.cpp)
rnicsim_program(cli HOT OUTPUT rnicsim SOURCES ${sources}
  LINK rnicsim::testbench rnicsim::scenario rnicsim::rtl_bridge rnicsim::exec rnicsim::pcie rnicsim::traces
    CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS RNICSIM_VERSION="${PROJECT_VERSION}")

if(RNICSIM_TESTS)
  foreach(suite Usage Output Outcomes Signals Terminal SharedScenarios)
    add_test(NAME cli.${suite} COMMAND /usr/bin/python3 -B -m unittest -v test_program.${suite}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set_tests_properties(cli.${suite} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
      ENVIRONMENT "RNICSIM=$<TARGET_FILE:rnicsim_cli>")
  endforeach()
  add_test(NAME cli.Accuracy COMMAND /usr/bin/python3 -B -m unittest -v test_accuracy
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
  set_tests_properties(cli.Accuracy PROPERTIES TIMEOUT 1200 ENVIRONMENT "RNICSIM=$<TARGET_FILE:rnicsim_cli>")
  # cluster.py gives each a network of its own, for Slurm's daemons and the browser.
  foreach(suite Sweeps Browser Slurm FlowFiles Samples Studies)
    add_test(NAME cli.${suite} COMMAND /usr/bin/python3 -B cluster.py
      /usr/bin/python3 -B -m unittest -v test_studies.${suite} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set_tests_properties(cli.${suite} PROPERTIES TIMEOUT 1200 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
      ENVIRONMENT "RNICSIM=$<TARGET_FILE:rnicsim_cli>")
  endforeach()
  foreach(suite Breakdown Bottleneck Report Timeline)
    add_test(NAME cli.${suite} COMMAND /usr/bin/python3 -B cluster.py
      /usr/bin/python3 -B -m unittest -v test_report.${suite} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set_tests_properties(cli.${suite} PROPERTIES TIMEOUT 1200 ENVIRONMENT "RNICSIM=$<TARGET_FILE:rnicsim_cli>")
  endforeach()
endif()
