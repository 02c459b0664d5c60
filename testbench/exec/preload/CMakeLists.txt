# It goes into programs that have no sanitizer's runtime.
string(REGEX REPLACE "-f(no-)?sanitize[^ ]*" "" CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(rnicsim_preload MODULE ${sources})
rnicsim_compile_options(rnicsim_preload)
rnicsim_batch(rnicsim_preload)
# Fortified headers define some of the calls that it wraps.
target_compile_options(rnicsim_preload PRIVATE -U_FORTIFY_SOURCE -ftls-model=initial-exec)
# initfirst: UCX reads the TSC in a constructor. The program may have another libstdc++, or none.
target_link_options(rnicsim_preload PRIVATE -static-libstdc++
  "LINKER:-z,initfirst,-z,now,--exclude-libs,ALL,--gc-sections"
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(rnicsim_preload PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rnicsim)

# The program looks for it in ../lib/rnicsim, in the build tree and when installed.
if(RNICSIM_INSTALL)
  install(TARGETS rnicsim_preload DESTINATION lib/rnicsim)
endif()
