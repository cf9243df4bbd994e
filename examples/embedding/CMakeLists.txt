# Builds the examples against an installed Weir, which CMake finds through pkg-config.
cmake_minimum_required(VERSION 3.16)
project(weir_examples C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEIR REQUIRED IMPORTED_TARGET weir)

add_executable(acquire acquire.c)
target_link_libraries(acquire PkgConfig::WEIR Threads::Threads)

add_executable(meter meter.cc)
target_link_libraries(meter PkgConfig::WEIR)

# A plugin needs only the headers: it finds Weir's functions in the program that loads it.
add_library(teager MODULE teager.c)
set_target_properties(teager PROPERTIES PREFIX "")
target_include_directories(teager PRIVATE ${WEIR_INCLUDE_DIRS})
