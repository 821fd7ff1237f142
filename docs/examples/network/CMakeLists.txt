cmake_minimum_required(VERSION 3.13)
project(network C)

add_executable(network main.c layers.c sparse.c)
target_link_libraries(network m)

option(TENSOROPT "Optimise with tensoropt, and add the target 'report'" OFF)
if(TENSOROPT)
  target_compile_options(network PRIVATE -fplugin=tensoropt.so -fplugin-arg-tensoropt-report)
  add_custom_target(report tensoropt report --html report.html $<TARGET_FILE:network> VERBATIM)
endif()
