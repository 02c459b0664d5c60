# Every example is a test: a scenario fails if it misses what it expects, or breaks a protocol's rule.
if(NOT RNICSIM_TESTS)
  return()
endif()

file(GLOB scenarios CONFIGURE_DEPENDS *.yaml studies/*.yaml)
foreach(scenario IN LISTS scenarios)
  file(RELATIVE_PATH name "${CMAKE_CURRENT_SOURCE_DIR}" "${scenario}")
  cmake_path(REMOVE_EXTENSION name)
  add_test(NAME example.${name} COMMAND rnicsim_cli run "${scenario}" -o ${name} --check)
endforeach()
# This one is there to fail.
add_test(NAME example.deadlock COMMAND rnicsim_cli run "${CMAKE_CURRENT_SOURCE_DIR}/deadlock/ring.yaml" -o deadlock --check)
set_tests_properties(example.deadlock PROPERTIES PASS_REGULAR_EXPRESSION ", 0 violations.*PFC deadlock")

rnicsim_program(transfer OUTPUT example-transfer SOURCES transfer/transfer.cpp LINK rnicsim::testbench)
add_test(NAME example.transfer COMMAND rnicsim_transfer)
rnicsim_program(connect OUTPUT example-connect SOURCES connect/connect.cpp LINK rnicsim::testbench)
add_test(NAME example.connect COMMAND rnicsim_connect)

rnicsim_program(own_congestion_control OUTPUT example-own-congestion-control
  SOURCES own-congestion-control/main.cpp LINK rnicsim::testbench)
add_test(NAME example.own-congestion-control COMMAND rnicsim_own_congestion_control)

# The driver is built as strict C99, so it takes none of the C++ options.
add_library(bring_up_driver OBJECT bring-up/driver.c)
set_target_properties(bring_up_driver PROPERTIES
  C_STANDARD 99 C_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${RNICSIM_WERROR})
target_compile_options(bring_up_driver PRIVATE -Wall -Wextra -Wconversion -pedantic-errors)
target_link_libraries(bring_up_driver PRIVATE rnicsim::abi rnicsim::driver)
rnicsim_program(bring_up OUTPUT example-bring-up SOURCES bring-up/main.cpp
  LINK bring_up_driver rnicsim::testbench)
add_test(NAME example.bring-up COMMAND /usr/bin/python3 -B
  ${PROJECT_SOURCE_DIR}/testbench/host/tests/test_tutorial.py $<TARGET_FILE:rnicsim_bring_up>)

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS examples TIMEOUT 600)
