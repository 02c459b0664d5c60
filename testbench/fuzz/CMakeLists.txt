# Only scripts/fuzz builds these. Other builds declare them too, so that clang-tidy finds their commands.
add_library(rnicsim_fuzz_targets OBJECT EXCLUDE_FROM_ALL
  captures.cpp checksums.cpp frames.cpp imports.cpp main.cpp scenario.cpp stream.cpp)
rnicsim_compile_options(rnicsim_fuzz_targets)
rnicsim_batch(rnicsim_fuzz_targets)
target_link_libraries(rnicsim_fuzz_targets PUBLIC rnicsim::check rnicsim::iwarp rnicsim::scenario)

add_executable(rnicsim_fuzz EXCLUDE_FROM_ALL ../fabric/frame.cpp)
rnicsim_compile_options(rnicsim_fuzz)
target_link_libraries(rnicsim_fuzz PRIVATE rnicsim_fuzz_targets)
target_link_options(rnicsim_fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=fopen)
set_target_properties(rnicsim_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
