// Special functions that <cmath> lacks, or has only in a form that threads cannot share.
#pragma once

namespace sennit::special {

double InverseErf(double y);
double LogGamma(double x);
// Derivative number order + 1 of LogGamma.
double Polygamma(int order, double x);

}  // namespace sennit::special
