cmake_minimum_required(VERSION 3.16)
project(ego3d_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)

set(interface_dependencies action_msgs builtin_interfaces geometry_msgs std_msgs)
foreach(dependency IN LISTS interface_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${interface_dependencies})

# An earlier build's package folder would hide a module that now has its name.
if(NOT AMENT_CMAKE_SYMLINK_INSTALL)
  file(GLOB parts RELATIVE "${PROJECT_SOURCE_DIR}" ${PROJECT_NAME}/*)
  foreach(part IN LISTS parts)
    install(CODE "file(REMOVE_RECURSE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${PYTHON_INSTALL_DIR}/${part}\")")
  endforeach()
endif()

# ament_python_install_package cannot be used: rosidl has already called it for this name. Coming
# later, this also replaces rosidl's empty __init__.py.
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ego3d_benchmarks DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

set(EGO3D_PYTHON "/usr/bin/env python3" CACHE STRING "The interpreter that the nodes run on")

# Installs a program that calls main() of a module.
function(install_executable name module)
  configure_file(resource/executable.py.in executables/${name} @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/${name}" DESTINATION lib/${PROJECT_NAME})
endfunction()

install_executable(ego3d ego3d_ros.cli.main)
install(PROGRAMS "${PROJECT_BINARY_DIR}/executables/ego3d" DESTINATION bin)
install_executable(fleet ego3d_ros.ros.nodes.fleet)
install_executable(memory ego3d_ros.ros.nodes.memory)
install_executable(perception ego3d_ros.ros.nodes.perception)
install_executable(reasoner ego3d_ros.ros.nodes.reasoner)
install_executable(replay ego3d_ros.ros.nodes.replay)
install_executable(vlm ego3d_ros.ros.nodes.vlm)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
