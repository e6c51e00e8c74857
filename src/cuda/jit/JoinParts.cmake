# cmake -DOUTPUT=FILE -DHEADERS=A;B... -P JoinParts.cmake: writes a source that holds the headers as
# one text, in that order and without their includes, which is how NVRTC gets them.
set(text "")
foreach(header IN LISTS HEADERS)
  file(READ ${header} part)
  string(REGEX REPLACE "\n#(include|pragma once)[^\n]*" "" part "${part}")
  string(APPEND text "${part}")
endforeach()
file(WRITE ${OUTPUT} "#include <string_view>\n\nnamespace dfft::cuda {\n"
  "extern const std::string_view kKernelParts = R\"parts(${text})parts\";\n}\n")
