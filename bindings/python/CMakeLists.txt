# The Python package. An ordinary build leaves it in python/gsyrk, and pip installs it.
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The package needs Python.h (python3-dev on Debian and Ubuntu)")
  endif()
  return()
endif()

# On the stable ABI, so that one build serves every Python from 3.10. It holds the CPU library.
set(folder ${PROJECT_BINARY_DIR}/python/gsyrk)
Python_add_library(gsyrk_python MODULE als_arguments.c als_ratings.c als_server.c als_trainer.c
  dlpack.c fields.c functions.c gil.c native.c rules.c signature.c xla_call.c xla_checks.c
  xla_contexts.c xla_handler.c)
target_compile_definitions(gsyrk_python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(gsyrk_python PRIVATE gsyrk_core)
target_link_options(gsyrk_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(gsyrk_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${folder} BUILD_RPATH $ORIGIN/../../lib INSTALL_RPATH $ORIGIN)

file(GLOB_RECURSE modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gsyrk CONFIGURE_DEPENDS
  gsyrk/*.py gsyrk/*.pyi)
foreach(module ${modules} py.typed)
  configure_file(gsyrk/${module} ${folder}/${module} COPYONLY)
endforeach()

if(GSYRK_CUDA)
  add_dependencies(gsyrk_python gsyrk_cuda)
  set(plugin gsyrk_cuda)
endif()
if(GSYRK_CUDA AND SKBUILD)
  # Where pip's nvidia-* packages keep their libraries: together from CUDA 13, and apart before.
  set(nvidia cu${CUDAToolkit_VERSION_MAJOR} cublas cusolver nccl)
  list(TRANSFORM nvidia REPLACE ".+" "$ORIGIN/../nvidia/\\0/lib")
  set_property(TARGET gsyrk_cuda APPEND PROPERTY INSTALL_RPATH ${nvidia})
endif()
install(TARGETS gsyrk_python ${plugin} LIBRARY DESTINATION gsyrk COMPONENT python EXCLUDE_FROM_ALL)

# auditwheel would bundle it under a new name. Under its own, one copy serves gsyrk and PyTorch. Two
# would each have a pool of threads, and the idle pool would spin on the other's cores.
if(GSYRK_BUNDLE_OPENMP AND OpenMP_gomp_LIBRARY)
  file(REAL_PATH ${OpenMP_gomp_LIBRARY} openmp)
  install(FILES ${openmp} RENAME libgomp.so.1 DESTINATION gsyrk COMPONENT python EXCLUDE_FROM_ALL)
endif()
