# Where the compiler and the libraries come from. The scripts read this file in the top folder of the checkout.
#
#   apt      Debian's packages, where they are all there or may be installed
#   conda    conda-forge's, in build-conda; the choice everywhere else
#   own      whatever PATH leads to; nothing is installed
#
# SIGMAQ_PACKAGES makes the choice, and SIGMAQ_MPICXX names the compiler wrapper of a site's own MPI.
# shellcheck shell=bash

# missing_debian_packages [GROUP ...]: of the programs, and of those groups.
missing_debian_packages() {
  local group package
  for group in programs "$@"; do
    [[ -f scripts/debian/$group.txt ]] || continue
    grep -v -e '^#' -e '^$' "scripts/debian/$group.txt" | while read -r package; do
      dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        echo "$package"
    done
  done
}

# Clusters have sudo too, and report those who try it in vain.
may_use_apt() {
  grep -qsx 'ID=debian' /etc/os-release || return
  ((EUID == 0)) && return
  command -v sudo >/dev/null && { [[ " $(id -nG) " == *" sudo "* ]] || sudo -n -l apt-get &>/dev/null; }
}

# choose_mpi: sets $mpicxx to the site's wrapper, or to nothing. It looks along the user's own PATH.
choose_mpi() {
  mpicxx=${SIGMAQ_MPICXX-$(cat build/mpicxx 2>/dev/null || :)}
  [[ -n $mpicxx ]] || return 0
  mpicxx=$(PATH=${PATH//"$PWD/build-conda/bin:"/} command -v "$mpicxx") || {
    echo "The chosen MPI is not there: load its module, or set SIGMAQ_MPICXX (to nothing for the usual MPI)." >&2
    exit 2
  }
  mpicxx=$(realpath --no-symlinks "$mpicxx")
}

# choose_packages [GROUP ...]: sets $packages, $python and $mpicxx, and leads PATH to them.
choose_packages() {
  choose_mpi
  packages=${SIGMAQ_PACKAGES:-$(cat build/choice 2>/dev/null || :)}
  if [[ -z $packages ]]; then
    packages=conda
    if may_use_apt || [[ -z $(missing_debian_packages "$@") ]]; then packages=apt; fi
  fi
  # shellcheck disable=SC2034
  case $packages in
    # Debian's interpreter sees Debian's numpy whatever environment is active.
    apt) python=/usr/bin/python3 ;;
    conda) python=$PWD/build-conda/bin/python PATH=$PWD/build-conda/bin:$PATH ;;
    own) python=$(command -v python3 || echo python3) ;;
    *)
      echo "SIGMAQ_PACKAGES is $packages, but must be apt, conda or own." >&2
      exit 2
      ;;
  esac
  [[ -n $mpicxx ]] || return 0
  # Only its mpirun comes first, since its folder may hold another compiler or Python too.
  PATH=$PWD/build/mpi:$PATH
  if [[ $packages == own && -e ${CONDA_PREFIX-}/lib/libmpi.so && $mpicxx != "${CONDA_PREFIX-}"/* ]]; then
    echo "The active environment's MPI would hide your site's. Take it out with: conda remove openmpi" >&2
    exit 2
  fi
}

# conda_environment NAME SPEC ...: makes build-NAME from conda-forge, unless it is there.
conda_environment() {
  local prefix=$PWD/build-$1 specs=("${@:2}") tool
  [[ $(cat "$prefix/stamp" 2>/dev/null) != "${specs[*]}" ]] || return 0
  # Once a shell is set up for them, these tools are functions, and only the variables lead to them.
  for tool in micromamba "${MAMBA_EXE-}" mamba conda "${CONDA_EXE-}" none; do
    ! command -v "$tool" >/dev/null || break
  done
  if [[ $tool == none ]]; then
    echo "This needs conda, mamba or micromamba: load your site's module, or install Miniforge, which needs no root (conda-forge.org/download)." >&2
    return 1
  fi
  echo "Installing ${specs[*]}" >&2
  # Programs that were built before need the old libraries, should the new ones not arrive.
  [[ ! -f $prefix/stamp ]] || { rm -rf "$prefix.old" && mv "$prefix" "$prefix.old"; }
  rm -rf "$prefix"
  if ! "$tool" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}" >&2; then
    rm -rf "$prefix"
    [[ ! -d $prefix.old ]] || mv "$prefix.old" "$prefix"
    return 1
  fi
  echo "${specs[*]}" >"$prefix/stamp"
  rm -rf "$prefix.old"
}
