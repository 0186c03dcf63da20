#include <stdio.h>

int main(void)
{
	return puts("perfsym " PERFSYM_VERSION) < 0;
}
