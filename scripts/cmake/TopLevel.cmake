# Defaults for the whole build, which are not ours to choose inside another project.

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT multi_config AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug, RelWithDebInfo or MinSizeRel" FORCE)
endif()

# Only the programs marked HOT pay for the slow link; all else takes the ordinary code that the libraries hold too.
include(CMakeDependentOption)
cmake_dependent_option(RNICSIM_LTO "Optimise the program and the benchmark at link time" ON
  "CMAKE_BUILD_TYPE STREQUAL Release;CMAKE_CXX_COMPILER_ID STREQUAL GNU" OFF)
if(RNICSIM_LTO)
  add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:RNICSIM_HOT>>,-flto=auto,-fno-lto>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC would clear and copy a packet's small structs with `rep`, which is slow to start.
  add_compile_options($<$<CONFIG:Release>:-mstringop-strategy=libcall>)
endif()

# The two steps of scripts/tune.
if(RNICSIM_PROFILE AND NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  message(FATAL_ERROR "RNICSIM_PROFILE, and so scripts/tune, needs GCC")
elseif(RNICSIM_PROFILE STREQUAL record)
  add_compile_options(-fprofile-generate)
  add_link_options(-fprofile-generate)
elseif(RNICSIM_PROFILE STREQUAL use)
  # What the training never ran stays optimised for speed.
  add_compile_options(-fprofile-use -fprofile-partial-training -Wno-missing-profile)
  # GCC 12 warns of the copies that it has itself specialised for another caller's usual length.
  set(spurious -Wno-stringop-overread -Wno-stringop-overflow -Wno-array-bounds)
  add_compile_options(${spurious})
  add_link_options(${spurious})
endif()

find_program(RNICSIM_CCACHE ccache)
if(RNICSIM_CCACHE AND NOT RNICSIM_PROFILE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this ccache passes over every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${RNICSIM_CCACHE})
endif()
