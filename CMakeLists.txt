cmake_minimum_required(VERSION 3.18)
project(thatsmine LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# The core knows nothing of Python; only cpp/bindings includes pybind11.
file(GLOB core_sources CONFIGURE_DEPENDS cpp/engine/*.cpp cpp/vocab/*.cpp cpp/stats/*.cpp)
add_library(thatsmine_core STATIC ${core_sources})
target_include_directories(thatsmine_core PUBLIC cpp)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE thatsmine_core)
install(TARGETS _core DESTINATION thatsmine)
