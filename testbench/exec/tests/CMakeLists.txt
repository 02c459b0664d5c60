# Each class in a test_*.py here is a test, named as exec.Class.
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
foreach(module IN LISTS modules)
  cmake_path(GET module STEM name)
  file(STRINGS ${module} classes REGEX "^class [A-Z][A-Za-z]*\\(.*Test(Case)?\\):")
  list(TRANSFORM classes REPLACE "^class ([A-Za-z]*).*" "\\1")
  foreach(class IN LISTS classes)
    add_test(NAME exec.${class} COMMAND /usr/bin/python3 -B -m unittest -v ${name}.${class}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(exec.${class} PROPERTIES TIMEOUT 1200 ENVIRONMENT "RNICSIM=$<TARGET_FILE:rnicsim_cli>")
  endforeach()
endforeach()

# Each programs/NAME.cpp is a program for those tests, built as a user's would be.
string(REGEX REPLACE "-f(no-)?sanitize[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
add_custom_target(exec_programs)
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(exec_${name} ${source})
  rnicsim_compile_options(exec_${name})
  target_link_libraries(exec_${name} PRIVATE ibverbs rdmacm)
  set_target_properties(exec_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/exec-programs)
  add_dependencies(exec_programs exec_${name})
endforeach()
