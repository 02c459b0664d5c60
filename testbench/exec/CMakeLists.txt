add_subdirectory(preload)

rnicsim_library(exec FOLDERS . verbs cm
  PUBLIC rnicsim::testbench rnicsim::host
  PRIVATE rnicsim::abi rnicsim::scenario rnicsim::wire fmt::fmt)
add_dependencies(rnicsim_exec rnicsim_preload)

if(RNICSIM_TESTS)
  add_subdirectory(tests)
endif()
