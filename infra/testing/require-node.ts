// A module of its own, so that it runs before the imports that would crash.
import { requireSupportedNode } from '../../cli/bootstrap/catalog.js';

requireSupportedNode();
