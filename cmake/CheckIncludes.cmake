# Refuses an #include that runs against the layout. The build runs it for each folder of src/:
#
#   cmake -DROOT=checkout -DMODULE=learn -DUSES=compiler,backends,... -P CheckIncludes.cmake
#
# USES lists all the folders that MODULE may use, directly or through others.

cmake_minimum_required(VERSION 3.25)
string(REPLACE "," ";" allowed "${MODULE},${USES}")

# Within a folder: each pair is a pattern of files, and a pattern of headers that they may not use.
set(barriers
    "^src/compiler/analysis/" "^compiler/(rules/|lowering/|driver|listing)"
    "^src/compiler/rules/" "^compiler/(lowering/|driver|listing)"
    "^src/compiler/lowering/" "^compiler/(analysis/|rules/|driver|listing)"
    "^src/backends/cpu/" "^backends/(gpu|c)/"
    "^src/backends/gpu/" "^backends/c/"
    "^src/backends/c/" "^backends/(cpu|gpu)/"
    "^src/logic/syntax/" "^logic/(ground|circuit|solve)/"
    "^src/logic/ground/" "^logic/(circuit|solve)/"
    "^src/logic/circuit/" "^logic/solve/")
if(NOT MODULE STREQUAL compiler)
  list(APPEND barriers "." "^compiler/(analysis|rules|lowering)/")
endif()

# A public header belongs to the folder of its name. Those of io/ are older than the folders.
function(find_owner header result)
  string(REGEX REPLACE "^spiketrace/" "" path "${header}")
  string(REGEX REPLACE "/.*" "" owner "${path}")
  if(header MATCHES "^spiketrace/io/(dataset|dataset_reader|recording)\\.h$")
    set(owner data)
  elseif(header MATCHES "^spiketrace/io/")
    set(owner exchange)
  endif()
  set(${result} ${owner} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/src/${MODULE}/*.h ${ROOT}/src/${MODULE}/*.cpp)
file(GLOB_RECURSE public_headers RELATIVE ${ROOT}/include ${ROOT}/include/*.h)
foreach(header ${public_headers})
  find_owner(${header} owner)
  if(owner STREQUAL MODULE)
    list(APPEND files include/${header})
  endif()
endforeach()

set(faults "")
foreach(file ${files})
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include *[\"<]")
  foreach(line ${lines})
    string(REGEX REPLACE "^[^\"<]*.([^\">]*).*" "\\1" header "${line}")
    find_owner(${header} owner)
    if(header MATCHES "(^|/)\\.\\./")
      string(APPEND faults "  ${file} includes ${header}; name it from src/ or include/\n")
    elseif(NOT IS_DIRECTORY ${ROOT}/src/${owner} AND NOT header MATCHES "^spiketrace/")
      continue() # Another library's.
    elseif(NOT owner IN_LIST allowed)
      string(APPEND faults "  ${file} includes ${header}, but ${MODULE} may not use ${owner}\n")
    elseif(file MATCHES "^include/" AND NOT header MATCHES "^spiketrace/")
      string(APPEND faults "  ${file} is public, and includes ${header}, which is not\n")
    endif()
    set(pairs ${barriers})
    while(pairs)
      list(POP_FRONT pairs users barred)
      if(file MATCHES "${users}" AND header MATCHES "${barred}")
        string(APPEND faults "  ${file} includes ${header}, which is closed to it\n")
      endif()
    endwhile()
  endforeach()
endforeach()

if(faults)
  message(FATAL_ERROR "These includes run against the layout in docs/architecture.md:\n${faults}"
                      "Move the code that is shared to a folder that both may use.")
endif()
