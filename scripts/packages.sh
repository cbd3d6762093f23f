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

# choose_packages [GROUP ...]: sets $packages and $python, and leads PATH to them.
choose_packages() {
  packages=${SIGMAQ_PACKAGES:-$(grep -sxE 'conda|own' build/packages || :)}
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
  mpicxx=${SIGMAQ_MPICXX-$(cat build/mpicxx 2>/dev/null || :)}
  if [[ -n $mpicxx ]]; then
    mpicxx=$(command -v "$mpicxx") || {
      echo "The chosen MPI is not there: load its module, or set SIGMAQ_MPICXX (to nothing for the usual MPI)." >&2
      exit 2
    }
    mpicxx=$(realpath --no-symlinks "$mpicxx")
    # Only its mpirun comes first, since its folder may hold another compiler or Python too.
    PATH=$PWD/build/mpi:$PATH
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
  rm -rf "$prefix"
  "$tool" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${specs[@]}" >&2 &&
    echo "${specs[*]}" >"$prefix/stamp"
}
