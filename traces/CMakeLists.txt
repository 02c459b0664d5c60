rnicsim_library(traces PUBLIC rnicsim::wire rnicsim::check PRIVATE rnicsim::params PkgConfig::PCAP fmt::fmt
  nlohmann_json::nlohmann_json)

add_subdirectory(check)

# Pages carry their scripts and style, so that they work offline.
find_file(RNICSIM_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3, as in Debian's libjs-chart.js")
foreach(asset "${RNICSIM_CHART_JS}" "${CMAKE_CURRENT_SOURCE_DIR}/page/page.js" "${CMAKE_CURRENT_SOURCE_DIR}/page/page.css")
  cmake_path(GET asset FILENAME name)
  file(READ "${asset}" text)
  file(CONFIGURE OUTPUT assets/${name}.inc CONTENT "R\"asset(@text@)asset\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${asset}")
endforeach()
target_include_directories(rnicsim_traces PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/assets")

rnicsim_test(traces LINK rnicsim::traces)

if(RNICSIM_TESTS)
  add_executable(frame_sampler tests/sampler/sampler.cpp)
  rnicsim_compile_options(frame_sampler)
  target_link_libraries(frame_sampler PRIVATE rnicsim::traces)
  foreach(suite Encoder Iwarp Runs)
    add_test(NAME traces.${suite} COMMAND /usr/bin/python3 -B -m unittest -v test_captures.${suite}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set_tests_properties(traces.${suite} PROPERTIES TIMEOUT 600
      ENVIRONMENT "RNICSIM=${PROJECT_BINARY_DIR}/bin/rnicsim;SAMPLER=$<TARGET_FILE:frame_sampler>")
  endforeach()
endif()
