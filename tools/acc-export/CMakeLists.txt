add_executable(acc-export acc-export.cpp)
target_link_libraries(acc-export PRIVATE acc)
install(TARGETS acc-export EXPORT acc RUNTIME DESTINATION bin)
