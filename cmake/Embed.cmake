# cmake -DFOLDER=... -DOUTPUT=... -P Embed.cmake
#
# Writes the rule files below the folder as C++ initialisers: {"name", "text"}, ...
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.rules)
set(rows "")
foreach(name ${names})
  file(READ ${FOLDER}/${name} text)
  string(APPEND rows "{\"rules/${name}\", R\"rule_file(${text})rule_file\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${rows}")
