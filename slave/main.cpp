#include "slave/command.h"

int main(int count, char** words) {
  return sigmaq::slave_command({words + 1, words + count}, sigmaq::prepare_worker);
}
