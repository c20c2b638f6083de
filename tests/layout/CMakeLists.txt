add_test(NAME layout.IncludesAgainstItAreRefused
         COMMAND ${CMAKE_COMMAND} -DCHECK=${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake -P
                 ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.cmake)
