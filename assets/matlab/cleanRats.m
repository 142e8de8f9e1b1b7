function [positions, radii, keep] = cleanRats(positions, radii, Ly, Lx, Lz, boolFullyPeriodic, mu)
%CLEANRATS Remove the rattlers with grainpack, which must be on the PATH.
%   [positions, radii, keep] = cleanRats(positions, radii, Ly, Lx, Lz, boolFullyPeriodic, mu)
%
%   positions has a row for each grain. Ly comes before Lx. A missing or empty Lz means 2D.
%   y and z are periodic. x ends in walls, unless boolFullyPeriodic (false). Discs with mu (0) above 0 need
%   two contacts, other discs three, and spheres four. keep is the logical mask of the grains that stay.

if nargin < 4
    error('grainpack:input', 'cleanRats needs positions, radii, Ly and Lx');
end
sides = [checked_number('Lx', Lx), checked_number('Ly', Ly)];
if nargin >= 5 && ~isempty(Lz)
    sides(3) = checked_number('Lz', Lz);
end
walls = 'x';
if nargin >= 6 && ~isempty(boolFullyPeriodic) && checked_number('boolFullyPeriodic', boolFullyPeriodic)
    walls = 'none';
end
if nargin < 7 || isempty(mu)
    mu = 0;
end
dim = numel(sides);
count = size(positions, 1);
if ~isnumeric(positions) || ~isreal(positions) || ~ismatrix(positions) || (count > 0 && size(positions, 2) ~= dim)
    error('grainpack:input', 'positions must be real and N by %d; Lz decides between 2D and 3D', dim);
end
if ~isnumeric(radii) || ~isreal(radii) || numel(radii) ~= count
    error('grainpack:input', 'radii must hold one real number for each of the %d positions', count);
end
keep = true(count, 1);
if count == 0
    return
end

names = {'x,y,radius', 'x,y,z,radius'};
rows = sprintf([repmat('%.17e,', 1, dim) '%.17e\n'], full([double(positions), double(radii(:))])');
box = sprintf('%.17g,', sides);
flags = sprintf('clean --box %s --walls %s --friction %.17g', box(1:end - 1), walls, checked_number('mu', mu));
report = run_grainpack(flags, '.csv', [sprintf('%s\n', names{dim - 1}) rows]);
keep = logical(report.keep(:));
positions = positions(keep, :);
radii = radii(keep);
end
