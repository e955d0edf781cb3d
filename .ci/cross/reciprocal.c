/* Holds the four-lane reciprocal to the screen's `precision`, for every fraction of a float. */
#include <stdio.h>

#include "screen.h"

int main(void) {
    double worst = 0;
    for (int32_t bits = 0x3F800000; bits < 0x40000000; bits += 4) {
        cart_floats_four x = (cart_floats_four)(cart_count_up_four() + bits);
        cart_floats_four inverse = cart_inverse_four(x);
        for (int lane = 0; lane < 4; lane++) {
            double error = fabs((double)inverse[lane] * x[lane] - 1);
            if (!(error <= worst)) worst = error;
        }
    }
    printf("The reciprocal is off by at most %.2g\n", worst);
    return !(worst <= 1.5 / 4096);
}
