function number = checked_number(name, value)
%CHECKED_NUMBER The value as a double, or an error that names the argument.
if ~(isnumeric(value) || islogical(value)) || ~isscalar(value) || ~isreal(value) || ~isfinite(value)
    error('grainpack:input', '%s must be one finite, real number', name);
end
number = double(value);
end
