# It links none of the engines, so that it can catch them.
rnicsim_library(check FOLDERS . roce iwarp PUBLIC rnicsim::wire PRIVATE PkgConfig::PCAP PkgConfig::ISAL fmt::fmt)
rnicsim_test(check LINK rnicsim::check fmt::fmt)

if(RNICSIM_TESTS)
  foreach(suite Files Output Runs)
    add_test(NAME check.${suite} COMMAND /usr/bin/python3 -B -m unittest -v test_check.${suite}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set_tests_properties(check.${suite} PROPERTIES TIMEOUT 600 ENVIRONMENT "RNICSIM=${PROJECT_BINARY_DIR}/bin/rnicsim")
  endforeach()
endif()
