# Removes the installed files, and the folders that are this module's alone.

file(STRINGS install_manifest.txt installed)
foreach(path IN LISTS installed)
  file(REMOVE "$ENV{DESTDIR}${path}")
endforeach()
foreach(folder lib/gr-vitmimo share/gnuradio/examples/vitmimo ${GR_PYTHON_DIR}/gnuradio/vitmimo)
  get_filename_component(folder ${folder} ABSOLUTE BASE_DIR ${PREFIX})
  file(REMOVE_RECURSE "$ENV{DESTDIR}${folder}")
endforeach()
