# With package.xml, this makes the definitions in msg/ a package of ROS 2. Cargo uses neither file.
cmake_minimum_required(VERSION 3.12)
project(clutch_msgs)

set(dependencies builtin_interfaces geometry_msgs nav_msgs sensor_msgs std_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages} DEPENDENCIES ${dependencies})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
